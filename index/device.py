"""FAISS runs on the GPU when the installed build has one."""

from functools import cache
from typing import Any

import faiss

# FAISS scans the index once for each query until they hold this many numbers in all. One matrix
# product is quicker from about four of our queries, far sooner than its default supposes.
faiss.cvar.distance_compute_blas_threshold = 2_000


def faiss_gpus() -> int:
    return int(faiss.get_num_gpus())


def inner_product_index(dimensions: int, gpu: int | None) -> Any:
    """An exact index, on GPU number `gpu` if FAISS can reach it and on the CPU otherwise."""
    index = faiss.IndexFlatIP(dimensions)
    if gpu is None or gpu >= faiss_gpus():
        return index
    return faiss.index_cpu_to_gpu(_gpu_resources(), gpu, index)


@cache
def _gpu_resources() -> Any:
    """Shared by all apps' indexes, since each instance reserves scratch memory."""
    return faiss.StandardGpuResources()
