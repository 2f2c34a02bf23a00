VERSION = "1.0.0"

# Every report carries this within its first 200 bytes, which is how fingerprints leave reports out.
REPORT_MARK = "oloproof-action:report"


def is_report(content: bytes) -> bool:
    return REPORT_MARK.encode() in content[:200]
