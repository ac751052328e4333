// The changes to a program that would save memory in this process, the largest first.
#pragma once

#include "verbs/census/idle_members.h"
#include "verbs/census/what_if.h"

namespace padlens {

std::vector<Saving> rank_savings(const Population& population, const std::vector<Batch>& batches,
                                 const Tally& tally, const std::vector<IdleRecord>& idle,
                                 WhatIf& what_if);

}  // namespace padlens
