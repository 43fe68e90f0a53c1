export function SearchField({ value, placeholder }: { value: string | undefined; placeholder: string }) {
  return (
    <label className="grow">
      Search
      <input name="search" type="search" defaultValue={value} placeholder={placeholder} aria-keyshortcuts="/" />
    </label>
  );
}
