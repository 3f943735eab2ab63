#!/bin/sh
# The commands that made the networks of `champion`, version 2. They ran on AMD EPYC cores, some of
# which had other work too. Most budgets are in minutes, so a repeat gives different weights.
set -e

# first VARIANT MINUTES [OPTIONS]: from random weights, with the preset's shallow search.
first() {
    variant=$1 minutes=$2
    shift 2
    checkers train nnue --variant "$variant" --run-dir "$variant-1" --threads 1 \
        --minutes "$minutes" "$@"
}

# deeper VARIANT RUN INIT [OPTIONS]: from earlier weights, with a deeper search. OPTIONS come last,
# and so take precedence.
deeper() {
    variant=$1 run=$2 init=$3
    shift 3
    checkers train nnue --variant "$variant" --run-dir "$variant-$run" --threads 1 \
        --init "$init" --seed 1 --learner.nodes 250 --learner.reuse 4 --learner.batch-size 4096 \
        --learner.replay-positions 4000000 --optimizer.learning-rate 0.002 "$@"
}

# Each rule set ships the weights of its last run. The comments give the steps that a run made.
first american 8 --learner.replay-positions 4000000 --optimizer.final-share 0.25  # 18.2M
deeper american 2 american-1 --minutes 26  # 19.7M
deeper american 3 american-2 --minutes 105 --seed 2 --optimizer.learning-rate 0.0015 \
    --threads 2 --network.patterns 4 4 \
    --learner.replay-positions 16000000 --learner.replay-share 0.5  # 274.7M

first international 16 --learner.replay-positions 4000000 --optimizer.final-share 0.25 \
    --network.patterns 4 4 --learner.batch-size 4096  # 25.7M
deeper international 2 international-1 --minutes 28  # 14.6M
deeper international 3 international-2 --minutes 55 --seed 2 --optimizer.learning-rate 0.0015 \
    --learner.replay-positions 8000000  # 39.9M

first german 7  # 18.5M
deeper german 2 german-1 --minutes 11  # 9.8M
first russian 7  # 11.7M
deeper russian 2 russian-1 --minutes 11  # 8.8M
first brazilian 7  # 17.2M
deeper brazilian 2 brazilian-1 --minutes 11  # 6.1M
first turkish 7  # 9.2M
first american6 1  # 2.9M

# `make rule-set` trained these five from a similar rule set's network, with the same settings.
deeper italian 1 american-2 --steps 4000000 transfer=true
deeper czech 1 german-2 --steps 4000000 transfer=true
deeper thai 1 german-2 --steps 4000000 transfer=true
deeper pool 1 russian-2 --steps 4000000 transfer=true
deeper spanish 1 czech-1 --steps 4000000 transfer=true

# The networks above are version 1. Version 2 adds these two runs.
deeper international 4 international-3 --minutes 45.5 --seed 3 --optimizer.learning-rate 0.001 \
    --learner.replay-positions 16000000 --learner.replay-share 0.5  # 53.0M
deeper spanish 2 spanish-1 --minutes 8 --seed 3 --optimizer.learning-rate 0.0015 \
    --learner.replay-positions 8000000 --learner.replay-share 0.5  # 10.7M
