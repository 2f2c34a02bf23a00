system:
  results: {command: "python tool.py {output}"}
suite_paths: [tool.py]
expire_days: 365000
