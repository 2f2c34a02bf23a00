"""A branch's earlier runs: kept in the store, and read as a trend. History informs and never decides."""
