// Positions count code points. These walk the text, since an array of its characters would take many times its memory.

const SURROGATE = /[\ud800-\udfff]/;

export function lengthOf(text: string): number {
  if (!SURROGATE.test(text)) return text.length;

  let length = 0;
  for (let index = 0; index < text.length; index = after(text, index)) length++;
  return length;
}

/** The UTF-16 index that lies `count` characters after `from`, or the text's end. */
export function skip(text: string, count: number, from = 0): number {
  let index = from;
  for (let left = count; left > 0 && index < text.length; left--) index = after(text, index);
  return index;
}

function after(text: string, index: number): number {
  return index + ((text.codePointAt(index) ?? 0) > 0xffff ? 2 : 1);
}
