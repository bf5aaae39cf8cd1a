"""The desk: the web pages where people answer held reviews, and the API beside them."""
