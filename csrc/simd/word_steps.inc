// Moves words by a damped Newton step with momentum. See word_steps.h.

// Judges a word's last step by the derivatives along it, before and after.
inline double next_size(double size, double before, double after, std::size_t dims,
                        const StepTuning& tuning) {
  if (-after > before + tuning.noisy_derivative * dims) {
    size *= tuning.after_far_too_long;
  } else if (after > tuning.far_too_short * before) {
    size *= tuning.after_far_too_short;
  } else if (size < 1) {
    size *= tuning.toward_one_from_below;
  } else if (after <= 0) {
    size *= tuning.toward_one_from_above;
  }
  if (size < tuning.least_size) return tuning.least_size;
  return size > tuning.largest_size ? tuning.largest_size : size;
}

template <class Real>
void step_word(const WordSteps<Real>& given, std::size_t i) {
  using Lanes = Vector<Real>;
  constexpr std::size_t L = kLanes<Real>;
  const std::size_t dims = given.dims, at = i * dims, n_bytes = dims * sizeof(Real);
  const StepTuning& tuning = given.tuning;
  Real* row[kStepRows];
  for (std::size_t n = 0; n < kStepRows; ++n) row[n] = given.scratch + n * given.stride;
  std::memcpy(row[kMean], given.means + at, n_bytes);
  std::memcpy(row[kVariance], given.variances + at, n_bytes);
  std::memcpy(row[kByRates], given.by_rates + at, n_bytes);
  std::memcpy(row[kByCounts], given.by_counts + at, n_bytes);
  std::memcpy(row[kPriorMean], given.prior_means + at, n_bytes);
  std::memset(row[kVelocity], 0, given.stride * sizeof(Real));  // an overflow reaches the padding
  std::memcpy(row[kVelocity], given.velocities + at, n_bytes);

  const Real total = given.totals[i], own_count = 2 * given.diagonal_counts[i];
  const Real own_rate = 2 * given.diagonal_rates[i], margin = total + own_count;
  const Real scale = 1 / (given.rate_totals[i] + own_rate + 1e-20);  // a word may have no rate
  const Real on_diagonal = own_rate * scale, shrinkage = 2 * margin * scale * given.rate_spreads[i];
  const Real word_precision = given.prior_precisions[i], anisotropy = tuning.anisotropy;
  const Lanes ceiling = Lanes{} + static_cast<Real>(given.largest_variance);

  // With h at its best, the rates add up to the margin, and `centre` is the mean partner.
  // The Hessian is taken as a diagonal plus a multiple of centre centre'.
  Lanes centre_plain{}, centre_along{}, along_last{};
  for (std::size_t d = 0; d < dims; d += L) {
    const Lanes m = load(row[kMean] + d), offset = load(row[kPriorMean] + d) - m;
    const Lanes squares = load(row[kSquares] + d), spreads = load(row[kSpreads] + d);
    const Lanes precision = word_precision * load(row[kInverseWeights] + d);
    const Lanes centre = (load(row[kByRates] + d) + own_rate * m) * scale;
    const Lanes residual = load(row[kByCounts] + d) + own_count * m - margin * centre;
    const Lanes gradient = residual - shrinkage * spreads * m + precision * offset;
    const Lanes balance = m * residual - precision * (offset * offset + load(row[kVariance] + d));
    const Lanes inverse = 1 / (total * (squares + on_diagonal) + precision + shrinkage * spreads);
    const Lanes plain = gradient * inverse, along = centre * inverse;
    const Lanes information = total * (squares + spreads) + anisotropy * margin * centre * centre;
    const Lanes fitted = 1 / (information + precision);
    along_last += gradient * load(row[kVelocity] + d);
    centre_plain += centre * plain;
    centre_along += centre * along;
    store(row[kBalances] + d, load(row[kBalances] + d) + balance);
    store(row[kCentre] + d, centre);
    store(row[kGradient] + d, gradient);
    store(row[kPlain] + d, plain);
    store(row[kAlong] + d, along);
    store(row[kFitted] + d, ceiling < fitted ? ceiling : fitted);
  }
  given.rises[i] = 0;
  if (!given.is_movable[i]) return;

  const Real factor = anisotropy * total, after = sum_lanes<Real>(along_last);
  const Real overlap =
      factor * sum_lanes<Real>(centre_plain) / (1 + factor * sum_lanes<Real>(centre_along));
  const double size = next_size(given.step_sizes[i], given.derivatives[i], after, dims, tuning);
  const Real rate = given.learning_rate * size, kept = tuning.momentum * (after > 0);
  Lanes squared_length{};
  for (std::size_t d = 0; d < dims; d += L) {  // by the Sherman-Morrison formula
    const Lanes newton = load(row[kPlain] + d) - overlap * load(row[kAlong] + d);
    const Lanes velocity = rate * newton + kept * load(row[kVelocity] + d);
    squared_length += velocity * velocity;
    store(row[kVelocity] + d, velocity);
  }

  const double excess = __builtin_sqrt(sum_lanes<Real>(squared_length)) / tuning.longest_step;
  const Real shortening = excess > 1 ? 1 / excess : 1;
  Lanes along_centre{}, along_gradient{}, spreading{};
  for (std::size_t d = 0; d < dims; d += L) {
    const Lanes velocity = shortening * load(row[kVelocity] + d);
    const Lanes spread = velocity * velocity + load(row[kFitted] + d) - load(row[kVariance] + d);
    const Lanes own = on_diagonal * load(row[kIsInUse] + d);
    spreading += spread * ((1 - on_diagonal) * load(row[kSquares] + d) + own);
    along_centre += load(row[kCentre] + d) * velocity;
    along_gradient += load(row[kGradient] + d) * velocity;
    store(row[kVelocity] + d, velocity);
  }
  given.step_sizes[i] = size;
  given.derivatives[i] = sum_lanes<Real>(along_gradient);

  const Real first_order = sum_lanes<Real>(along_centre);
  const Real rise =
      first_order + (sum_lanes<Real>(spreading) + anisotropy * first_order * first_order) / 2;
  if (__builtin_isfinite(rise)) {
    given.rises[i] = rise;
    std::memcpy(given.variances + at, row[kFitted], n_bytes);
  } else {  // the rates overflowed
    for (std::size_t d = 0; d < dims; ++d) row[kVelocity][d] = -row[kMean][d] / 2;
  }
  std::memcpy(given.velocities + at, row[kVelocity], n_bytes);
  for (std::size_t d = 0; d < dims; ++d) given.means[at + d] += row[kVelocity][d];
}
