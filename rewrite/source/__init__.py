"""Files as people save them: finding, decoding, indexing and replacing source."""
