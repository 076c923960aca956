"""From a table to a matrix of finite numbers."""
