import type { CheckedType } from '../build-type.js';
import { describeLocation } from '../definition-error.js';

/** Reports the types that a message could not be routed to without a guess. */
export function checkRouting(types: readonly CheckedType[]): void {
  for (const type of types) {
    const { spec, queue, place } = type;
    const first = types.find((other) => other.spec.type === spec.type);
    const sharer = types.find((other) => other.queue === queue && other.spec.type !== spec.type);

    if (first && first !== type) {
      const where = describeLocation(first.place.at('type').location);
      place.at('type').report(`The type "${spec.type}" is already defined at ${where}.`);
    }
    if (sharer && spec.accept === undefined && !place.has('accept')) {
      place
        .at(spec.queue === undefined ? 'type' : 'queue')
        .report(
          `The type "${sharer.spec.type}" reads the queue "${queue}" too. Say which messages are this type's, ` +
            `as in accept: $message.name = '${spec.type}'.`,
        );
    }
  }
}
