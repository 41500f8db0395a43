"""The contracts that plugins implement, and the kernels that run them."""
