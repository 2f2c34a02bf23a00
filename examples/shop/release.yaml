rules:
  # 50 cases cannot rule out a drop of 5 points on other inputs, so `over: suite` asks it of these cases.
  - {id: no-regression, metric: right_action, kind: non_inferiority, margin: 0.05, over: suite}
  - {id: floor, metric: right_action, min: 0.70}
