// The model of stan/bnglove.stan, written for speed: the same data, parameters and
// density. It keeps to the operations for which `stanc --O1` stores a matrix's values
// and adjoints as two plain matrices, and takes the rates by strips of the triangle.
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
  matrix[V, V] counts = rep_matrix(0, V, V);
  vector[V] totals;

  // log stick(x) = own * log(x) + earlier * log(1 - x), in the leading rows and columns.
  int M = max(D, K);
  matrix[M, M] own = identity_matrix(M);
  matrix[M, M] earlier = rep_matrix(0, M, M);

  for (n in 1:N) {
    counts[word_1[n], word_2[n]] = count[n];
  }
  totals = (counts + counts') * ones_vector(V);
  for (m in 2:M) {
    earlier[m, 1:(m - 1)] = ones_row_vector(m - 1);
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

  vector[D] dimension = exp(own[1:D, 1:(D - 1)] * log(dimension_breaks)
                            + earlier[1:D, 1:(D - 1)] * log1m(dimension_breaks));
  vector[K] log_group = own[1:K, 1:(K - 1)] * log(group_breaks)
                        + earlier[1:K, 1:(K - 1)] * log1m(group_breaks);

  // The log of cluster k's term is linear in (vector, its squared norm, 1).
  vector[K] precision = inv_square(group_sigma);
  vector[K] level = log_group - D * (log(group_sigma) + 0.5 * log(2 * pi()))
                    - 0.5 * precision .* columns_dot_self(group_word_embedding)';
  matrix[K, V] by_group = diag_pre_multiply(precision, group_word_embedding') * word_embedding
                          - 0.5 * precision * columns_dot_self(word_embedding)
                          + rep_matrix(level, V);
  for (i in 1:V) {
    target += log_sum_exp(by_group[:, i]);
  }

  // rate_ij = scale_i scale_j exp(left_i . word_embedding_j)
  matrix[V, D] left = diag_pre_multiply(dimension, word_embedding)';
  vector[V] scale = exp(word_intercept);
  target += dot_product(totals, word_intercept);
  for (s in 0:((V - 1) %/% height)) {
    int first = s * height + 1;
    int last = min(first + height - 1, V);
    matrix[last - first + 1, D] strip = left[first:last, :];
    target += sum(strip .* (counts[first:last, first:V] * word_embedding[:, first:V]'));

    // The square on the diagonal holds each pair twice, and each word's own once.
    matrix[last - first + 1, last - first + 1] corner
        = exp(strip * word_embedding[:, first:last]);
    target += -0.5 * dot_product(scale[first:last], corner * scale[first:last]
                                                    + diagonal(corner) .* scale[first:last]);
    if (last < V) {
      target += -dot_product(scale[first:last], exp(strip * word_embedding[:, (last + 1):V])
                                                * scale[(last + 1):V]);
    }
  }
}
