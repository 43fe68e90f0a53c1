/** A way that leads back to where it began, with that name at both ends. It takes no stack for a long chain. */
export function findCycle(edges: ReadonlyMap<string, readonly string[]>): string[] | undefined {
  const cleared = new Set<string>();

  for (const first of edges.keys()) {
    const way = [{ name: first, next: 0 }];
    const onWay = new Set([first]);

    for (let last = way.at(-1); last; last = way.at(-1)) {
      const name = edges.get(last.name)?.[last.next++];

      if (name === undefined) {
        cleared.add(last.name);
        onWay.delete(last.name);
        way.pop();
      } else if (onWay.has(name)) {
        const names = way.map((stop) => stop.name);
        return [...names.slice(names.indexOf(name)), name];
      } else if (!cleared.has(name)) {
        onWay.add(name);
        way.push({ name, next: 0 });
      }
    }
  }
  return undefined;
}
