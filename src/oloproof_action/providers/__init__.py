"""Models' APIs: how to call them within limits, and how to read their replies, usage and tool calls.

A shape that we know is read. Any other is "not recorded", and never counts as none or as zero.
"""
