"""CoRe (arXiv 2010.06301): writes a reply by generating tokens, or by copying them from the app's
description and from the replies to similar reviews.

Shapes are written `[batch, step, hidden]`. `reply` counts a review's K retrieved replies, `token`
the positions in a source, `output` the tokens that the app may generate, and `extended` those plus
the tokens that can only be copied.
"""
