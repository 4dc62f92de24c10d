// The reference program: GloVe as a Bayesian nonparametric Poisson model.
// The model is Gotoubun_taiwan's, from
// https://qiita.com/Gotoubun_taiwan/items/666523ef087ce798af48
// docs/model.md gives the equations. The likelihood is one term for each pair
// of words under reduce_sum, which is the form of the published analysis.
functions {
  // log w_n = log x_n + sum_{l<n} log(1 - x_l); the last weight takes the rest.
  vector log_stick(vector breaks) {
    return append_row(log(breaks), 0) + append_row(0, cumulative_sum(log1m(breaks)));
  }

  real pairs_lpmf(array[] int count, int start, int end,
                  array[] int word_1, array[] int word_2, vector dimension,
                  vector word_intercept, array[] vector word_embedding) {
    vector[end - start + 1] terms;
    for (n in start:end) {
      int i = word_1[n];
      int j = word_2[n];
      real log_rate = word_intercept[i] + word_intercept[j]
                      + dot_product(word_embedding[i] .* dimension, word_embedding[j]);
      terms[n - start + 1] = poisson_log_lupmf(count[n - start + 1] | log_rate);
    }
    return sum(terms);
  }
}

data {
  int<lower=1> dimension_type;  // D
  int<lower=1> group_type;      // K
  int<lower=1> word_type;       // V
  int<lower=1> N;               // V (V + 1) / 2
  array[N] int<lower=1, upper=word_type> word_1;
  array[N] int<lower=1, upper=word_type> word_2;
  array[N] int<lower=0> count;
}

parameters {
  real<lower=0> dimension_alpha;
  vector<lower=0, upper=1>[dimension_type - 1] dimension_breaks;
  real<lower=0> group_alpha;
  vector<lower=0, upper=1>[group_type - 1] group_breaks;
  vector<lower=0>[group_type] group_sigma;
  array[group_type] vector[dimension_type] group_word_embedding;
  vector[word_type] word_intercept;
  array[word_type] vector[dimension_type] word_embedding;
}

transformed parameters {
  vector[dimension_type] dimension = exp(log_stick(dimension_breaks));
  vector[group_type] group = exp(log_stick(group_breaks));
}

model {
  vector[group_type] log_group = log_stick(group_breaks);

  target += gamma_lpdf(dimension_alpha | 0.001, 0.001);
  target += beta_lpdf(dimension_breaks | 1, dimension_alpha);
  target += gamma_lpdf(group_alpha | 0.001, 0.001);
  target += beta_lpdf(group_breaks | 1, group_alpha);
  target += gamma_lpdf(group_sigma | 0.001, 0.001);
  for (k in 1:group_type) {
    target += std_normal_lpdf(group_word_embedding[k]);
  }

  target += normal_lpdf(word_intercept | 0, 10);
  for (i in 1:word_type) {
    vector[group_type] by_group = log_group;
    for (k in 1:group_type) {
      by_group[k] += normal_lpdf(word_embedding[i] | group_word_embedding[k], group_sigma[k]);
    }
    target += log_sum_exp(by_group);
  }

  // lupmf lets Stan skip log(count!) in gradients. Its printed ELBO keeps it.
  target += reduce_sum(pairs_lupmf, count, 1, word_1, word_2, dimension,
                       word_intercept, word_embedding);
}

generated quantities {
  vector[dimension_type] G;
  array[word_type] vector[dimension_type] weighted_word_embedding;

  {
    int k = categorical_logit_rng(log_stick(group_breaks));
    G = dimension .* to_vector(normal_rng(group_word_embedding[k], group_sigma[k]));
  }
  for (i in 1:word_type) {
    weighted_word_embedding[i] = dimension .* word_embedding[i];
  }
}
