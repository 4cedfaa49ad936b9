// Shows the slide that the range points at. Play steps through them.
{
  const slider = document.getElementById("slider");
  const slides = [...slider.querySelectorAll(".slide")];
  const [range, play] = ["input", "button"].map((tag) => slider.querySelector(tag));
  let timer = null;
  const show = () => {
    slides.forEach((slide, index) => (slide.hidden = index !== range.valueAsNumber));
    range.setAttribute("aria-valuetext", slides[range.valueAsNumber].querySelector("p").textContent);
  };
  show();
  const stop = () => {
    clearInterval(timer);
    timer = null;
    play.textContent = "Play";
  };
  const advance = () => {
    range.value = (range.valueAsNumber + 1) % slides.length;
    show();
    if (range.value === range.max) stop();
  };
  range.addEventListener("input", () => {
    stop();
    show();
  });
  play.addEventListener("click", () => {
    if (timer !== null) return stop();
    timer = setInterval(advance, 600);
    play.textContent = "Pause";
    advance();
  });
}
