rules:
  - {id: no-regression, metric: useful, kind: non_inferiority, margin: 0.10}  # 42 cases cannot show less
  - {id: finds-the-page, metric: hit_rate_at_2, min: 0.70}
  - {id: no-invented-sources, metric: citations_valid, max_failures: 0}
