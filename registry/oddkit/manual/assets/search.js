// The search page. It runs from disk, where MkDocs's own worker may not.
"use strict";

const MOST_RESULTS = 40;

function element(tag, text) {
  return Object.assign(document.createElement(tag), { textContent: text });
}

// Every word must occur. One in a heading counts for more, and a whole heading for most.
function relevance(section, words) {
  const title = section.title.toLowerCase(), text = section.text.toLowerCase();
  let total = title === words.join(" ") ? 100 : 0;
  for (const word of words) {
    const inText = text.split(word).length - 1;
    if (!inText && !title.includes(word) && !section.page.toLowerCase().includes(word)) return 0;
    total += 1 + 10 * title.includes(word) + Math.log1p(inText);
  }
  return total;
}

function result(section, word) {
  const start = Math.max(0, section.text.toLowerCase().indexOf(word) - 80);
  const link = element("a", section.isPage ? section.page : `${section.page} › ${section.title}`);
  link.href = section.location || "index.html";
  const article = element("article", "");
  article.append(element("h3", ""), element("p", (start ? "…" : "") + section.text.substr(start, 240)));
  article.firstChild.append(link);
  return article;
}

// The index calls this when it has loaded.
function showSearch(index) {
  const input = document.getElementById("mkdocs-search-query");
  const results = document.getElementById("mkdocs-search-results");
  const titles = new Map(index.docs.map((section) => [section.location, section.title]));
  const sections = index.docs.map((section) => {
    const [address, anchor] = section.location.split("#");
    return { ...section, page: titles.get(address), isPage: !anchor };
  });
  // A page's own entry repeats its sections, the first of which has the page's title.
  const split = new Set(sections.filter((s) => !s.isPage).map((s) => s.location.split("#")[0]));
  const searched = sections
    .filter((section) => !split.has(section.location))
    .map((section) => ({ ...section, isPage: section.title === section.page }));

  function search() {
    const words = input.value.toLowerCase().split(/\s+/).filter(Boolean);
    const found = searched
      .map((section) => [relevance(section, words), section])
      .filter(([score]) => score > 0)
      .sort((first, second) => second[0] - first[0])
      .slice(0, MOST_RESULTS);
    results.replaceChildren(...found.map(([, section]) => result(section, words[0])));
    if (words.length && !found.length) results.append(element("p", results.dataset.noResultsText));
  }

  input.value = new URLSearchParams(location.search).get("q") || "";
  input.addEventListener("input", search);
  search();
}

if (document.getElementById("mkdocs-search-results")) {
  document.head.append(Object.assign(element("script", ""), { src: "search/search_index.js" }));
}
