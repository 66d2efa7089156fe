#!/usr/bin/env bash
# quickstart.py in curl: uploads a CSV, trains a stack, and prints its metrics and a prediction.
# It needs curl, python3 and a running Covey (`make run`). COVEY_URL and COVEY_API_KEY
# name another server.
set -euo pipefail

here=$(dirname "$0")
url=${COVEY_URL:-http://127.0.0.1:8000}
key_file=${COVEY_DATA_DIR:-.covey}/api-key
[ -f "$key_file" ] || key_file=$here/../.covey/api-key
key=${COVEY_API_KEY:-$(cat "$key_file" 2>/dev/null || true)}

fail() { echo "$1" >&2; exit 1; }

# api PATH [CURL OPTIONS]: prints the answer, or stops with the error.
api() {
  local answer
  answer=$(curl --silent --show-error --write-out '%{http_code}' \
    --header @<(echo "Authorization: Bearer $key") "$url/v1$1" "${@:2}") ||
    fail "Covey is not at $url. Start it with 'make run', or set COVEY_URL."
  [ "${answer: -3}" -lt 400 ] || fail "${answer%???}"
  echo "${answer%???}"
}
post() { api "$1" --header 'Content-Type: application/json' --data "$2"; }
# show CODE: runs Python with the JSON on standard input as `it`.
show() { python3 -c "import json, sys; it = json.load(sys.stdin); $1"; }

[ -n "$key" ] || fail "No key. Start Covey with 'make run', or set COVEY_API_KEY."

dataset=$(api /datasets --form file=@"$here/customers.csv")
show 'print("Uploaded", it["rows"], "rows of", it["name"])' <<<"$dataset"

job=$(post /jobs '{
  "dataset_id": "'"$(show 'print(it["id"])' <<<"$dataset")"'",
  "target": "churned",
  "name": "churn",
  "spec": {
    "type": "stacking",
    "estimators": [{"type": "random_forest"}, {"type": "gradient_boosting"}, {"type": "linear"}]
  }
}')
id=$(show 'print(it["id"])' <<<"$job")
status=queued
while [ "$status" = queued ] || [ "$status" = running ]; do
  job=$(api "/jobs/$id?wait=30")
  status=$(show 'print(it["status"])' <<<"$job")
done
[ "$status" = succeeded ] || fail "The job did not succeed: $job"

model=$(show 'print(it["model_id"])' <<<"$job")
trained=$(api "/models/$model")
show 'print("Trained {name}@{version}, a stack of three, in {fit_seconds:.1f} s".format(**it))
print("On rows that it had not seen, with 95% intervals:")
for name, score in it["metrics"].items():
    if score:
        print("  {:<18} {value:.3f}  ({low:.3f} to {high:.3f})".format(name, **score))
' <<<"$trained"

row='{"plan": "basic", "months": 3, "fee": 14.5, "tickets": 4, "late_payments": 1}'
answer=$(post "/models/$model/predict" '{"rows": ['"$row"']}')
echo "Will this customer leave? $row"
show 'print("Prediction:", *it["predictions"], "(probability {:.2f})".format(max(*it["probabilities"])))' <<<"$answer"
