"""Finding similar past reviews: tf-idf vectors, searched with FAISS."""
