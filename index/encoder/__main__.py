"""`python -m index.encoder [FOLDER]` fetches the encoder, into the hub's cache or a folder."""

import sys
from pathlib import Path

from index.encoder.files import NoEncoderError, fetch

try:
    print(f"The encoder is in {fetch(*map(Path, sys.argv[1:2]))}.")
except NoEncoderError as error:
    sys.exit(str(error))
