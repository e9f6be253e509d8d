"""llama.cpp in-process: batching, the KV cache, grammars and model files."""
