"""Who may do what on the desk and the API. Only what is listed as open needs no credentials."""
