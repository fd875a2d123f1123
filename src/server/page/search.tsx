import type { VNode } from 'preact';
import { useEffect, useState } from 'preact/hooks';
import { amend, here } from './route.ts';

const TYPING_MS = 150;

/** Keeps `search` in the address, and returns to the first page when it changes. */
export function SearchBox({ value = '', label }: { value: string | undefined; label: string }): VNode {
  const [typed, setTyped] = useState<string>();
  useEffect(() => {
    if (typed === undefined) return undefined;
    const timer = setTimeout(() => amend({ search: typed.trim(), page: undefined }), TYPING_MS);
    return () => clearTimeout(timer);
  }, [typed]);
  // The address wins when something else changes it, such as a link that clears the filters.
  useEffect(() => {
    if (document.activeElement?.matches('[type=search]') !== true) setTyped(undefined);
  }, [value]);
  return (
    <input
      type="search"
      data-key="/"
      aria-label={label}
      placeholder={label}
      maxLength={200}
      value={typed ?? value}
      onInput={(event) => setTyped(event.currentTarget.value)}
    />
  );
}

export function Pager({ page, next }: { page: string | undefined; next: number | null }): VNode | null {
  if (page === undefined && next === null) return null;
  return (
    <nav class="pager" aria-label="Pages">
      {page !== undefined && (
        <a class="button" href={here({ page: undefined })}>
          First page
        </a>
      )}
      {next !== null && (
        <a class="button" data-key="n" href={here({ page: next })} onClick={() => scrollTo(0, 0)}>
          Next page
        </a>
      )}
    </nav>
  );
}
