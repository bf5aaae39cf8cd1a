"""Starting the embeddings from a GloVe text file."""

from collections import defaultdict
from pathlib import Path

import torch

from index.terms import term
from nn.core.model import CoRe
from nn.core.vocabulary import Vocabulary
from rejoinder.errors import UserError


@torch.no_grad()
def load_glove(path: Path, model: CoRe, vocabulary: Vocabulary) -> int:
    """Returns how many embeddings the file gave."""
    tokens = defaultdict(list)
    for token, id_ in vocabulary.token_ids.items():
        tokens[token.strip().lower()].append(id_)
    terms = dict(vocabulary.term_ids)
    size, loaded = model.tokens.embedding_dim, 0
    try:
        with path.open(encoding="utf-8-sig") as lines:
            for number, line in enumerate(lines, 1):
                word, *values = line.rstrip().split(" ")
                rows = [model.tokens.weight[id_] for id_ in tokens.pop(word, [])]
                if id_ := terms.pop(term(word), 0):  # The commonest form of a term comes first.
                    rows.append(model.terms.weight[id_])
                if word and (rows or number == 1) and len(values) != size:
                    raise ValueError(
                        f"line {number} has {len(values)} numbers, "
                        f"and training.embedding_size is {size}"
                    )
                for row in rows if word else ():
                    row.copy_(torch.tensor([float(value) for value in values]))
                    loaded += 1
    except (OSError, ValueError) as error:
        raise UserError(f"Can't use the GloVe file {path}: {error}") from None
    return loaded
