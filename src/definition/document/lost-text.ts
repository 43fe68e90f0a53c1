import type { Place } from './place.js';

/** Refuses an unquoted text that YAML ended at a `#` which does not look like the start of a comment. */
export function refuseCutText(place: Place): void {
  const comment = place.scalar?.comment;

  if (comment !== undefined && /^#[^\s#]/.test(comment)) {
    place.report(`YAML drops "${comment}" as a comment. Quote the whole value, or put a space after the #.`);
  }
}

/** Refuses a line comment that runs on over the lines after it, because YAML has joined them to its own. */
export function refuseFoldedComments(text: string, commentOffsets: readonly number[], place: Place): void {
  const { scalar } = place;
  if (scalar === undefined) return;

  for (const offset of commentOffsets) {
    const lineEnd = text.indexOf('\n', offset);
    const comment = text.slice(offset, lineEnd < 0 ? undefined : lineEnd).trimEnd();

    if (scalar.locate(offset).line !== scalar.locate(offset + comment.length - 1).line) {
      place.report('YAML joins these lines, so this comment swallows the next one. Start the value with "|".', offset);
    }
  }
}
