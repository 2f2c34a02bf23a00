"""Link 7: the store, bundles and their verification."""
