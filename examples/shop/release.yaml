rules:
  # Even when no answer changes, 50 cases cannot rule out a drop of 7 points. A margin of 5 needs 72 cases.
  - {id: no-regression, metric: right_action, kind: non_inferiority, margin: 0.10}
  - {id: floor, metric: right_action, min: 0.70}
