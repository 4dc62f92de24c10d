// The step of Poincare embeddings. The other nodes lie across the lanes, so only the source's
// gradient needs sums of lanes.

using Doubles = Vector<double>;
constexpr std::size_t kDoubles = kLanes<double>;
constexpr double kTiny = 1e-200;  // keeps 0 / 0 away from coincident points

BNGLOVE_INLINE Doubles square_root(Doubles x) {
#if defined(BNGLOVE_NEON)
  return vsqrtq_f64(x);
#else
  BNGLOVE_UNROLL
  for (std::size_t lane = 0; lane < kDoubles; ++lane) x[lane] = __builtin_sqrt(x[lane]);
  return x;
#endif
}

BNGLOVE_INLINE Doubles exponential(Doubles x) {
  Doubles powers[1] = {x * kLog2E};
  exp2_in_place<double, Range::kAny>(powers);
  return powers[0];
}

// log(2^n m) = n log 2 + 2 artanh((m - 1) / (m + 1)), with m in [0.707, 1.414). For x >= 1.
BNGLOVE_INLINE Doubles logarithm(Doubles x) {
  using Bits = Vector<std::uint64_t>;
  constexpr std::uint64_t kRootOfHalf = 0x3FE6A09E667F3BCD, kTwoTo52 = 0x4330000000000000;
  const Bits n = ((Bits)x - kRootOfHalf) >> 52;
  const Doubles m = (Doubles)((Bits)x - (n << 52));
  const Doubles z = (m - 1) / (m + 1), square = z * z;
  Doubles series = {};
  BNGLOVE_UNROLL
  for (int k = 15; k > 0; k -= 2) series = series * square + 2.0 / k;
  return ((Doubles)(n | kTwoTo52) - 0x1p52) * kLn2 + z * series;
}

BNGLOVE_INLINE double dot(const double* x, const double* y, std::size_t width) {
  Doubles sum = {};
  for (std::size_t f = 0; f < width; f += kDoubles) sum += load(x + f) * load(y + f);
  return sum_lanes<double>(sum);
}

// 1 / (1 - |x|^2). Another thread's half-written point may lie outside the ball.
BNGLOVE_INLINE double inverse_room(const double* point, std::size_t width) {
  const double room = 1 - dot(point, point, width);
  return 1 / (room > kLeastRoom ? room : kLeastRoom);
}

// Steps against `gradient`, by at most about 1. In the ball, the step is the Moebius sum of x and
// v = -rate (1 - |x|^2) gradient / 4. That follows the geodesic, and for a small v it is the
// Riemannian step, -rate (1 - |x|^2)^2 gradient / 4.
template <bool IsBall>
BNGLOVE_INLINE void move_point(double* x, const double* gradient, std::size_t width, double rate) {
  const double squared_norm = IsBall ? dot(x, x, width) : 0;
  const double room = 1 - squared_norm > kLeastRoom ? 1 - squared_norm : kLeastRoom;
  const double squared_gradient = dot(gradient, gradient, width);
  constexpr double longest = IsBall ? 0.5 : 1;
  double along = IsBall ? -rate * room / 4 : -rate;  // v = along gradient
  if (!(along * along * squared_gradient <= longest * longest)) {
    along = -longest / __builtin_sqrt(squared_gradient + kTiny);
  }

  double kept = 1;  // x becomes kept x + along gradient
  if constexpr (IsBall) {
    const double xg = dot(x, gradient, width), vv = along * along * squared_gradient;
    const double fraction = room / (1 + 2 * along * xg + squared_norm * vv);
    along *= fraction;
    kept += fraction * vv;
    const double reached =
        kept * (kept * squared_norm + 2 * along * xg) + along * along * squared_gradient;
    if (reached > 1 - kLeastRoom) {
      const double shrink = __builtin_sqrt((1 - kLeastRoom) / reached);
      along *= shrink;
      kept *= shrink;
    }
  }
  for (std::size_t f = 0; f < width; f += kDoubles) {
    store(x + f, kept * load(x + f) + along * load(gradient + f));
  }
}

// Column 0 holds an edge's target, and the others hold the noise nodes.
template <bool IsBall>
class DistanceTile {
 public:
  explicit DistanceTile(const DistanceBatch& batch)
      : batch_(batch),
        width_(batch.width),
        n_((batch.n_noise + kDoubles) / kDoubles * kDoubles),
        points_(batch.scratch),
        gradients_(points_ + width_ * n_),
        scales_(gradients_ + width_ * n_),
        outward_(scales_ + n_),
        ratios_(outward_ + n_),
        roots_(ratios_ + n_),
        derivatives_(roots_ + n_),
        row_(batch.row) {}

  double run() {
    for (std::size_t k = 0; k < batch_.n_noise; ++k) take(1 + k, batch_.noise[k]);
    double loss = 0;
    for (std::size_t e = 0; e < batch_.n_edges; ++e) {
      double* source = batch_.sources[e];
      const double* is_counted = batch_.is_counted + e * batch_.mask_stride;
      const double scale = IsBall ? inverse_room(source, width_) : 1;
      take(0, batch_.targets[e]);
      measure(source, scale);
      loss += batch_.temperature > 0 ? logistic_slopes(is_counted) : softmax_slopes(is_counted);
      differentiate(source, scale);
      move_point<IsBall>(source, row_, width_, batch_.rate);
      give_back(0, batch_.targets[e]);
    }
    for (std::size_t k = 0; k < batch_.n_noise; ++k) give_back(1 + k, batch_.noise[k]);
    return loss;
  }

 private:
  BNGLOVE_INLINE void take(std::size_t column, const double* point) {
    for (std::size_t f = 0; f < width_; ++f) points_[f * n_ + column] = point[f];
    scales_[column] = IsBall ? inverse_room(point, width_) : 1;
  }

  BNGLOVE_INLINE void give_back(std::size_t column, double* point) {
    for (std::size_t f = 0, at = column; f < width_; ++f, at += n_) {
      row_[f] = gradients_[at] + outward_[column] * points_[at];
      gradients_[at] = 0;
    }
    outward_[column] = 0;
    move_point<IsBall>(point, row_, width_, batch_.rate);
  }

  // In the ball, ratio = cosh d - 1 and root = sinh d. Otherwise root = d.
  template <std::size_t Block = 6>
  BNGLOVE_INLINE void measure(const double* source, double scale, std::size_t first = 0) {
    for (; first + Block * kDoubles <= n_; first += Block * kDoubles) {
      Doubles ratios[Block] = {};
      for (std::size_t f = 0; f < width_; ++f) {
        BNGLOVE_UNROLL
        for (std::size_t v = 0; v < Block; ++v) {
          const Doubles gap = load(points_ + f * n_ + first + v * kDoubles) - source[f];
          ratios[v] += gap * gap;
        }
      }
      BNGLOVE_UNROLL
      for (std::size_t v = 0, j = first; v < Block; ++v, j += kDoubles) {
        const Doubles ratio = IsBall ? 2 * scale * load(scales_ + j) * ratios[v] : ratios[v];
        store(ratios_ + j, ratio);
        store(roots_ + j, square_root((IsBall ? ratio * (ratio + 2) : ratio) + kTiny));
      }
    }
    if constexpr (Block > 1) measure<Block / 2>(source, scale, first);
  }

  BNGLOVE_INLINE Doubles exp_distances(std::size_t j) const {
    return 1 + load(ratios_ + j) + load(roots_ + j);
  }

  BNGLOVE_INLINE Doubles distances(std::size_t j) const {
    return IsBall ? logarithm(exp_distances(j)) : load(roots_ + j);
  }

  // These two return the loss, and set each derivative to its derivative in d, over the root.
  BNGLOVE_INLINE double softmax_slopes(const double* is_counted) {
    const double own = IsBall ? exp_distances(0)[0] : roots_[0];
    Doubles sum = {};
    for (std::size_t j = 0; j < n_; j += kDoubles) {
      const Doubles root = load(roots_ + j);
      const Doubles odds = IsBall ? Doubles{} + own : exponential(at_most(own - root, 200));
      const Doubles derivative =
          load(is_counted + j) * odds / (IsBall ? exp_distances(j) * root : root);
      sum += derivative * root;  // exp(d_0 - d)
      store(derivatives_ + j, derivative);
    }
    const double total = sum_lanes<double>(sum);
    for (std::size_t j = 0; j < n_; j += kDoubles)
      store(derivatives_ + j, load(derivatives_ + j) * (-1 / total));
    derivatives_[0] += 1 / roots_[0];
    return __builtin_log(total);
  }

  BNGLOVE_INLINE double logistic_slopes(const double* is_counted) {
    const double sharpness = 1 / batch_.temperature;
    Doubles loss = {}, signs = Doubles{} - sharpness;
    signs[0] = sharpness;
    for (std::size_t j = 0; j < n_; j += kDoubles, signs = Doubles{} - sharpness) {
      const Doubles logit = at_most(signs * (distances(j) - batch_.radius), 200);
      const Doubles odds = exponential(-at_most(-logit, 200));  // of the wrong answer
      loss += load(is_counted + j) * logarithm(1 + odds);
      store(derivatives_ + j,
            load(is_counted + j) * signs * odds / ((1 + odds) * load(roots_ + j)));
    }
    return sum_lanes<double>(loss);
  }

  // With a and b the scales of x and y, the ball has sinh d dd/dy = 4ab (y - x) + 2 ratio b y.
  BNGLOVE_INLINE void differentiate(const double* source, double scale) {
    Doubles outward = {};
    if constexpr (IsBall) {
      for (std::size_t j = 0; j < n_; j += kDoubles) {
        const Doubles derivative = load(derivatives_ + j), scales = load(scales_ + j);
        const Doubles radial = 2 * derivative * load(ratios_ + j);
        outward += radial;
        store(outward_ + j, load(outward_ + j) + radial * scales);
        store(derivatives_ + j, 4 * scale * derivative * scales);
      }
    }
    pull(source, outward * scale);
  }

  template <std::size_t Block = 4>
  BNGLOVE_INLINE void pull(const double* source, Doubles outward, std::size_t first = 0) {
    const std::size_t n = n_;  // copies that the stores cannot alias
    const double *derivatives = derivatives_, *points = points_;
    double* gradients = gradients_;
    for (; first + Block <= width_; first += Block) {
      Doubles x[Block], sums[Block];
      BNGLOVE_UNROLL
      for (std::size_t f = 0; f < Block; ++f) {
        x[f] = source[first + f] - Doubles{};
        sums[f] = outward * x[f];
      }
      for (std::size_t j = 0; j < n; j += kDoubles) {
        const Doubles derivative = load(derivatives + j);
        BNGLOVE_UNROLL
        for (std::size_t f = 0, at = first * n + j; f < Block; ++f, at += n) {
          const Doubles gap = load(points + at) - x[f];
          sums[f] -= derivative * gap;
          store(gradients + at, load(gradients + at) + derivative * gap);
        }
      }
      BNGLOVE_UNROLL
      for (std::size_t f = 0; f < Block; ++f) row_[first + f] = sum_lanes<double>(sums[f]);
    }
    if constexpr (Block > 1) pull<Block / 2>(source, outward, first);
  }

  static BNGLOVE_INLINE Doubles at_most(Doubles x, double most) {
    return x > most ? Doubles{} + most : x;
  }

  const DistanceBatch batch_;
  const std::size_t width_, n_;
  double *const points_, *const gradients_;  // [width][n]
  double *const scales_, *const outward_, *const ratios_, *const roots_,
                                                              *const derivatives_;  // [n]
  double* const row_;
};

inline double distance_batch(const DistanceBatch& batch) {
  return batch.is_ball ? DistanceTile<true>(batch).run() : DistanceTile<false>(batch).run();
}
