// As vectorised.stan, but with the strips under reduce_sum. That rules out the faster storage
// of matrices, so this one needs more than one thread to be the better of the two.
functions {
  vector log_stick(vector breaks) {
    return append_row(log(breaks), 0) + append_row(0, cumulative_sum(log1m(breaks)));
  }

  // Log likelihood of the pairs i <= j whose row i lies in one of the given strips.
  // left[i] . right[j] is the log rate.
  real strips_sum(array[] int firsts, int start, int end, int height, data matrix counts,
                  matrix left, matrix right) {
    int V = rows(left);
    real total = 0;
    for (first in firsts) {
      int last = min(first + height - 1, V);
      int n = last - first + 1;
      matrix[n, cols(left)] strip = left[first:last];

      // The square on the diagonal holds each pair twice, and each word's own once.
      matrix[n, n] own = strip * right[first:last]';
      total -= 0.5 * (sum(exp(own)) + sum(exp(diagonal(own))));
      if (last < V) {
        total -= sum(exp(strip * right[(last + 1):V]'));
      }
      total += sum(strip .* (counts[first:last, first:V] * right[first:V]));
    }
    return total;
  }
}

data {
  int<lower=1> dimension_type;
  int<lower=1> group_type;
  int<lower=1> word_type;
  int<lower=1> N;
  array[N] int<lower=1, upper=word_type> word_1;
  array[N] int<lower=1, upper=word_type> word_2;
  array[N] int<lower=0> count;
}

transformed data {
  int D = dimension_type;
  int K = group_type;
  int V = word_type;
  int height = 64;
  int n_strips = (V + height - 1) %/% height;
  array[n_strips] int firsts;
  matrix[V, V] counts = rep_matrix(0, V, V);

  for (s in 1:n_strips) {
    firsts[s] = (s - 1) * height + 1;
  }
  for (n in 1:N) {
    counts[word_1[n], word_2[n]] = count[n];
  }
}

parameters {
  real<lower=0> dimension_alpha;
  vector<lower=0, upper=1>[D - 1] dimension_breaks;
  real<lower=0> group_alpha;
  vector<lower=0, upper=1>[K - 1] group_breaks;
  vector<lower=0>[K] group_sigma;
  matrix[D, K] group_word_embedding;  // column-major, so in the reference's order
  vector[V] word_intercept;
  matrix[D, V] word_embedding;
}

model {
  target += gamma_lpdf(dimension_alpha | 0.001, 0.001);
  target += beta_lpdf(dimension_breaks | 1, dimension_alpha);
  target += gamma_lpdf(group_alpha | 0.001, 0.001);
  target += beta_lpdf(group_breaks | 1, group_alpha);
  target += gamma_lpdf(group_sigma | 0.001, 0.001);
  target += std_normal_lpdf(to_vector(group_word_embedding));
  target += normal_lpdf(word_intercept | 0, 10);

  // The log of cluster k's term is linear in (vector, its squared norm, 1).
  vector[K] precision = inv_square(group_sigma);
  vector[K] level = log_stick(group_breaks) - D * (log(group_sigma) + 0.5 * log(2 * pi()))
                    - 0.5 * precision .* columns_dot_self(group_word_embedding)';
  matrix[K, V] by_group
      = append_col(diag_pre_multiply(precision, group_word_embedding'),
                   append_col(-0.5 * precision, level))
        * append_row(word_embedding,
                     append_row(columns_dot_self(word_embedding), ones_row_vector(V)));
  for (i in 1:V) {
    target += log_sum_exp(col(by_group, i));
  }

  matrix[V, D] vectors = word_embedding';
  matrix[V, D + 2] left
      = append_col(diag_post_multiply(vectors, exp(log_stick(dimension_breaks))),
                   append_col(word_intercept, ones_vector(V)));
  matrix[V, D + 2] right = append_col(vectors, append_col(ones_vector(V), word_intercept));
  target += reduce_sum(strips_sum, firsts, 1, height, counts, left, right);
}
