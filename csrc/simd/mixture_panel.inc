// The Gaussian mixture prior of one panel of words, with the words across the lanes.

constexpr std::size_t kMixtureVectors = 4;
constexpr std::size_t kMixtureStep = kMixtureVectors * kLanes<double>;
static_assert(kPanel % kMixtureStep == 0);

// distances[k][i] = precision_k |x_i - centre_k|^2. Differences are taken first: the
// expanded square would cancel when a cluster is tight.
inline void scaled_distances(const MixturePanel& panel, double* distances) {
  for (std::size_t k = 0; k < panel.n_clusters; ++k) {
    const double* centre = panel.centres + k * panel.n_dims;
    for (std::size_t first = 0; first < kPanel; first += kMixtureStep) {
      Vector<double> sums[kMixtureVectors] = {};
      for (std::size_t d = 0; d < panel.n_dims; ++d) {
        BNGLOVE_UNROLL
        for (std::size_t v = 0; v < kMixtureVectors; ++v) {
          const std::size_t word = first + v * kLanes<double>;
          const Vector<double> gap = load(panel.vectors + d * kPanel + word) - centre[d];
          sums[v] += gap * gap;
        }
      }
      BNGLOVE_UNROLL
      for (std::size_t v = 0; v < kMixtureVectors; ++v) {
        store(distances + k * kPanel + first + v * kLanes<double>, sums[v] * panel.precisions[k]);
      }
    }
  }
}

// shares[k][i] = r_ik, and 0 past the last word. Returns sum_i log sum_k exp(z_ik).
inline double soft_assign(const MixturePanel& panel, const double* distances, double* shares) {
  double peaks[kPanel];
  double totals[kPanel] = {};

  for (std::size_t k = 0; k < panel.n_clusters; ++k) {
    const double level = panel.levels[k];
    for (std::size_t word = 0; word < kPanel; word += kLanes<double>) {
      const Vector<double> z = level - 0.5 * load(distances + k * kPanel + word);
      const Vector<double> peak = k == 0 ? z : load(peaks + word);
      store(shares + k * kPanel + word, z);
      store(peaks + word, peak > z ? peak : z);
    }
  }
  for (std::size_t k = 0; k < panel.n_clusters; ++k) {
    for (std::size_t word = 0; word < kPanel; word += kLanes<double>) {
      Vector<double> share[] = {(load(shares + k * kPanel + word) - load(peaks + word)) * kLog2E};
      exp2_in_place<double>(share);
      store(shares + k * kPanel + word, share[0]);
      store(totals + word, load(totals + word) + share[0]);
    }
  }

  double value = 0;
  double scales[kPanel] = {};
  for (std::size_t word = 0; word < panel.n_words; ++word) {
    value += peaks[word] + __builtin_log(totals[word]);
    scales[word] = 1 / totals[word];
  }
  for (std::size_t k = 0; k < panel.n_clusters; ++k) {
    for (std::size_t word = 0; word < kPanel; ++word) shares[k * kPanel + word] *= scales[word];
  }
  return value;
}

// With pull_ik = r_ik precision_k (x_i - centre_k), the gradient is -sum_k pull_ik for x_i
// and sum_i pull_ik for centre_k.
inline void mixture_gradient(const MixturePanel& panel, const double* distances,
                             const double* shares) {
  std::memset(panel.vector_gradient, 0, panel.n_dims * kPanel * sizeof(double));

  for (std::size_t k = 0; k < panel.n_clusters; ++k) {
    double weights[kPanel];
    Vector<double> size = {};
    Vector<double> spread = {};
    for (std::size_t word = 0; word < kPanel; word += kLanes<double>) {
      const Vector<double> share = load(shares + k * kPanel + word);
      size += share;
      spread += share * load(distances + k * kPanel + word);
      store(weights + word, share * panel.precisions[k]);
    }
    panel.sizes[k] = sum_lanes<double>(size);
    panel.spreads[k] = sum_lanes<double>(spread);

    for (std::size_t d = 0; d < panel.n_dims; ++d) {
      const double centre = panel.centres[k * panel.n_dims + d];
      const double* vectors = panel.vectors + d * kPanel;
      double* gradient = panel.vector_gradient + d * kPanel;
      Vector<double> total = {};
      for (std::size_t word = 0; word < kPanel; word += kLanes<double>) {
        const Vector<double> gap = load(vectors + word) - centre;
        const Vector<double> weight = load(weights + word);
        store(gradient + word, load(gradient + word) - weight * gap);
        total += weight * gap;
      }
      panel.centre_gradient[k * panel.n_dims + d] = sum_lanes<double>(total);
    }
  }
}

inline double mixture_panel(const MixturePanel& panel) {
  double* distances = panel.scratch;
  double* shares = panel.scratch + panel.n_clusters * kPanel;

  scaled_distances(panel, distances);
  const double value = soft_assign(panel, distances, shares);
  if (panel.vector_gradient) mixture_gradient(panel, distances, shares);
  return value;
}
