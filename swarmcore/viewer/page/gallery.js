// A card for each installed world. Their pictures are asked for one after another.
import { h } from "./dom.js";
import { Scene } from "./scene.js";

export class Gallery {
  constructor(send) {
    this.send = send;
    this.pictures = new Map();
    this.cards = new Map();
    this.root = h("div", { class: "gallery" });
  }

  list({ worlds, problems, opened = [] }, theme) {
    const card = ({ name, summary, package: from }) => {
      const canvas = h("canvas");
      this.cards.set(name, canvas);
      const onclick = () => this.send({ do: "open", world: name });
      const title = h("b", {}, name, h("small", {}, opened.includes(name) ? "open" : from));
      return h("button", { class: "card", onclick }, canvas, title, h("span", {}, summary));
    };
    this.root.replaceChildren(
      h("h2", {}, "Choose a world"),
      h("div", { class: "cards" }, ...worlds.map(card)),
      ...problems.map((problem) => h("p", {}, problem)),
    );
    this.draw(theme);
    this.askForNext();
  }

  askForNext() {
    const world = [...this.cards.keys()].find((name) => !this.pictures.has(name));
    if (world !== undefined && !this.root.hidden) this.send({ do: "preview", world });
  }

  add({ world, picture }, theme) {
    this.pictures.set(world, { ...picture, legends: [] });
    this.draw(theme, [world]);
    this.askForNext();
  }

  draw(theme, worlds = this.pictures.keys()) {
    for (const world of worlds) {
      this.scene ??= new Scene();
      this.scene.show(this.pictures.get(world));
      this.scene.draw(theme, null, 480, 320);
      this.scene.copyTo(this.cards.get(world));
    }
  }
}
