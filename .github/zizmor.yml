rules:
  unpinned-uses:
    config:
      policies:
        # Actions are pinned to major-version tags, so that pasted workflows keep receiving fixes.
        # For commit hashes, change this to hash-pin and let `zizmor --fix` look them up.
        "*": ref-pin
