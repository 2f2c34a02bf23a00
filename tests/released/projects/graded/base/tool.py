import json
import sys

with open("wrong.json") as file:
    wrong = json.load(file)
with open(sys.argv[1], "w") as file:
    file.write("case_id,input,output,criterion,score,score_min,score_max,error\n")
    for n in range(12):
        if n == 7:
            file.write(f"t{n},question {n},,right,,,,KeyError: 'order'\n")
            continue
        file.write(f"t{n},question {n},answer {n},right,{int(n not in wrong)},,,\n")
        file.write(f"t{n},question {n},answer {n},tone,{1 + n % 5},1,5,\n")
