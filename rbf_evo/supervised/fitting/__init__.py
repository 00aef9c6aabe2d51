"""The operators' kit on rows: losses, inputs, and individuals as the kernels take them."""
