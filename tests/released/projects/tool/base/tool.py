import json
import sys

with open("wrong.json") as file:
    wrong = json.load(file)
with open(sys.argv[1], "w") as file:
    file.write("case_id,input,output,score\n")
    for n in range(12):
        file.write(f"t{n},question {n},answer {n},{int(n not in wrong)}\n")
