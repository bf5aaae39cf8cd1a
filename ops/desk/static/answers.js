// What is saved is the answer as it is typed, so the preview mustn't go on showing older words.

document.querySelector("#edit [name=text]")?.addEventListener("input", () => {
  document.querySelector("#preview blockquote")?.remove();
});
