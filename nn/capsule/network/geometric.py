"""The layers of torch-geometric, imported so that they also load on a torch without TorchScript.

torch-geometric 2.8 passes two of its pooling records through `torch.jit.script` on import, and
torch 2.16 has no such function. They work as plain classes, so a stand-in is lent for the import.
"""

from unittest.mock import patch

import torch

with patch.object(torch.jit, "script", lambda record: record, create=True):
    from torch_geometric.nn import GATConv, RGCNConv

__all__ = ["GATConv", "RGCNConv"]
