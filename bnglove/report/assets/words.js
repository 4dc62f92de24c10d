// The words, each known by its rank. page.py writes them.
class Words {
  constructor(data) {
    const unpacked = (text, Type) => {
      const binary = atob(text);
      const bytes = new Uint8Array(binary.length);
      for (let n = 0; n < binary.length; n++) bytes[n] = binary.charCodeAt(n);
      return new Type(bytes.buffer);
    };
    this.data = data;
    this.names = data.words;
    this.positions = unpacked(data.positions, data.isDisc ? Float64Array : Float32Array);
    this.depths = unpacked(data.depths, Float32Array);
    this.links = unpacked(data.links, Int32Array);
    this.clusters = unpacked(data.clusters, Int32Array);
    this.ranks = unpacked(data.neighbours, Int32Array);
    this.cosines = unpacked(data.cosines ?? "", Int8Array);
    this.distances = unpacked(data.distances ?? "", Float32Array);
  }

  x(word) { return this.positions[2 * word]; }
  y(word) { return this.positions[2 * word + 1]; }
  dotColour(word) { return this.data.dotColours[this.clusters[word]]; }
  textColour(word) { return this.data.textColours[this.clusters[word]]; }

  label(word) {
    const letters = [...this.names[word]];
    const longest = this.data.longestLabel;
    return letters.length > longest ? letters.slice(0, longest - 1).join("") + "…" : letters.join("");
  }

  neighbours(word) {
    const each = this.ranks.length / this.names.length;
    return Array.from({ length: each }, (_, n) => {
      const at = word * each + n;
      const [cosine, low, high] = [0, 1, 2].map((part) => this.cosines[3 * at + part] / 100);
      return { word: this.ranks[at], cosine, low, high, distance: this.distances[at] };
    });
  }

  // The exact word first, then those equal but for case or width, then starts, then parts.
  matching(typed, most) {
    const fold = (text) => text.normalize("NFKC").toLowerCase();
    this.folded ??= this.names.map(fold);
    const query = fold(typed).trim();
    const groups = [[], [], [], []];
    this.folded.forEach((name, word) => {
      if (this.names[word] === typed) groups[0].push(word);
      else if (query && name.includes(query)) {
        groups[name === query ? 1 : name.startsWith(query) ? 2 : 3].push(word);
      }
    });
    return groups.flatMap((group) => group.slice(0, most)).slice(0, most);
  }
}
