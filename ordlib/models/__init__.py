"""The estimators: labels in, fitted attributes out. Import them from `ordlib` itself."""
