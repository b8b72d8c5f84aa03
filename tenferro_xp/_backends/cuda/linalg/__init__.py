"""The routines that stand on cuBLAS, cuSOLVER and cuFFT."""
