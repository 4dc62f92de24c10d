// The Poincaré disc. Choosing a node brings it to the centre, by a move that keeps all distances.
class Disc extends WordMap {
  static STEPS_A_LINK = 8;
  static SMALLEST_ROOM = 1e-15;

  constructor(element, background, words) {
    super(element, background, words);
    this.fitted = words.positions;
    words.positions = new Float64Array(this.fitted.length);
    this.isSpread = true;
    this.centre([0, 0]);
  }

  // (z - a) / (1 - conj(a) z), for complex numbers
  static moved([x, y], [a, b]) {
    const [real, imaginary] = [1 - a * x - b * y, b * x - a * y];
    const size = real * real + imaginary * imaginary;
    return [((x - a) * real + (y - b) * imaginary) / size, ((y - b) * real - (x - a) * imaginary) / size];
  }

  static depth([x, y]) {
    return 2 * Math.atanh(Math.min(Math.hypot(x, y), 1 - Disc.SMALLEST_ROOM));
  }

  // Returns the point in the same direction, at `factor` times the depth.
  static scaled(point, factor) {
    const ratio = Math.tanh((factor * Disc.depth(point)) / 2) / (Math.hypot(...point) || 1);
    return [ratio * point[0], ratio * point[1]];
  }

  point(word) {
    return [this.fitted[2 * word], this.fitted[2 * word + 1]];
  }

  shown(point) {
    const factor = this.isSpread ? this.words.data.depthFactor : 1;
    return Disc.scaled(Disc.moved(point, this.origin), factor);
  }

  // Places the nodes, and puts first those that are near the centre for their rank.
  centre(origin) {
    this.origin = origin;
    const costs = this.words.names.map((_, word) => {
      this.words.positions.set(this.shown(this.point(word)), 2 * word);
      return Disc.depth(Disc.moved(this.point(word), origin)) + Math.log1p(word);
    });
    this.order.sort((a, b) => costs[a] - costs[b]);
  }

  path(first, second) {
    const [x, y] = this.point(first);
    const far = Disc.moved(this.point(second), [x, y]);
    return Array.from({ length: Disc.STEPS_A_LINK + 1 }, (_, step) =>
      this.shown(Disc.moved(Disc.scaled(far, step / Disc.STEPS_A_LINK), [-x, -y])),
    );
  }

  viewAll() {
    this.centre([0, 0]);
    return super.viewAll();
  }

  viewAround(word) {
    this.centre(this.point(word));
    return super.viewAll();
  }

  setSpread(isSpread) {
    this.isSpread = isSpread;
    this.centre(this.origin);
    return this.draw();
  }
}
