// A tile of the gallery, enlarged. A page without images has no dialog.

const enlarged = byId("enlarged");

for (const crop of all(".shelf .crop")) {
  crop.addEventListener("click", () => {
    const copy = crop.parentElement.cloneNode(true);
    copy.querySelector(".crop").disabled = true;
    enlarged.querySelector("div").replaceChildren(copy);
    byId("outlines").checked = true;
    enlarged.showModal();
  });
}
enlarged?.addEventListener("click", ({ target }) => {
  if (target === enlarged || target.id === "close") enlarged.close(); // the first is its backdrop
});
