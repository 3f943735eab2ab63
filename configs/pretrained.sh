#!/bin/sh
# The commands that made the networks of `pretrained`: American on one H100, the others on one H200.
# The budgets are in minutes, so a repeat gives different weights.
set -e

checkers train gpu --run-dir first --minutes 5.5 --optimizer.final-share 0.35 --monitor.checks 0
# The second run turns off `lean` and the policy temperature, which sharpens the raw policy.
# Further training by PPO did not improve that policy.
checkers train gpu --run-dir american --init first --seed 1 --minutes 2 --monitor.checks 0 \
    --optimizer.learning-rate 7e-4 --learner.value-weight 3 \
    --learner.search.prior-weight 1 --learner.search.lean 0

train() {
    variant=$1
    shift
    checkers train gpu --variant "$variant" --run-dir "$variant" \
        --monitor.checks 0 --monitor.final-pairs 0 --monitor.save-seconds 900 "$@"
}

train international --minutes 5
train turkish --minutes 3.5 network.exposure=false \
    --starts.random-plies 2 24 --starts.endgame-share 0.1 --starts.endgame-pieces 10
train russian --minutes 3 --init american transfer=true
train brazilian --minutes 1.6 --init russian transfer=true --optimizer.learning-rate 1e-3
train german --minutes 1.8 --init russian transfer=true --optimizer.learning-rate 1.5e-3
