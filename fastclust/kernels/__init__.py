"""The kernels that several subjects share: the screens, the deciding distance, sorting and shuffles."""
