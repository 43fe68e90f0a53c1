import { isStepPath, listAt, namedIn } from '../../../designer/paths.js';
import type { Path } from '../../../designer/protocol.js';
import { useDesign } from '../design.js';
import { sibling } from '../paths.js';

/** What can be done to the step at a path. The selection follows it. */
export function useStepActions(at: Path) {
  const { draft, yaml, edit, select } = useDesign();
  const index = Number(at.at(-1));
  const canShift = (distance: number) => listAt(yaml.data, at.slice(0, -1))[index + distance] !== undefined;

  function moveTo(to: Path): void {
    const name = yaml.valueAt([...at, 'name']);
    if (!isStepPath(at) || !edit({ kind: 'move', at, to })) return;
    select(namedIn(draft.state.yaml.data, ['steps']).find((step) => step.name === name)?.at ?? []);
  }

  return {
    canShift,
    moveTo,
    shift(distance: number): void {
      if (canShift(distance)) moveTo(sibling(at, distance > 0 ? distance + 1 : distance));
    },
    copy(): void {
      if (edit({ kind: 'copy', at })) select(sibling(at, 1));
    },
    remove(): void {
      if (isStepPath(at) && edit({ kind: 'remove', at })) select(canShift(1) ? at : sibling(at, -1));
    },
  };
}
