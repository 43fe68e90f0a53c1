import { defaultKeymap } from '@codemirror/commands';
import { yaml } from '@codemirror/lang-yaml';
import { syntaxHighlighting } from '@codemirror/language';
import { search, searchKeymap } from '@codemirror/search';
import { EditorView, keymap, lineNumbers } from '@codemirror/view';
import { tagHighlighter, tags } from '@lezer/highlight';

const highlighter = tagHighlighter([
  { tag: tags.propertyName, class: 'key' },
  { tag: tags.comment, class: 'comment' },
  { tag: tags.string, class: 'text' },
  { tag: tags.labelName, class: 'anchor' },
  { tag: [tags.punctuation, tags.meta], class: 'symbol' },
]);

/** It suits JSON too, which is YAML. */
export const YAML_COLOURS = [yaml(), syntaxHighlighting(highlighter)];

export const YAML_EDITING = [
  YAML_COLOURS,
  lineNumbers(),
  EditorView.lineWrapping,
  search({ top: true }),
  keymap.of([...defaultKeymap, ...searchKeymap]),
];
