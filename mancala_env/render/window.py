"""The window of `render_mode="human"`."""

import pygame


class Window:
    """Shows frames at a steady pace. Once the user has closed it, frames are dropped."""

    def __init__(self, title: str, size: tuple[int, int]) -> None:
        pygame.display.init()
        kind = getattr(pygame, "Window", _Display)
        self._window: pygame.Window | _Display | None = kind(title, size)
        self._clock = pygame.time.Clock()

    def show(self, frame: pygame.Surface, frames_per_second: int) -> None:
        """Draw `frame`, and wait until the next one is due."""
        shared = isinstance(self._window, _Display)
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and (shared or event.window is self._window):
                self.close()
        if self._window is not None:
            self._window.get_surface().blit(frame, (0, 0))
            self._window.flip()
            self._clock.tick(frames_per_second)

    def close(self) -> None:
        """Take the window off the screen."""
        if self._window is not None:
            self._window.destroy()
            self._window = None


class _Display:
    """Stands in for pygame-ce's `Window` in plain pygame, whose one display all must share."""

    def __init__(self, title: str, size: tuple[int, int]) -> None:
        self._title, self._size = title, size
        self.get_surface()

    def get_surface(self) -> pygame.Surface:
        pygame.display.set_caption(self._title)
        return pygame.display.get_surface() or pygame.display.set_mode(self._size)

    def flip(self) -> None:
        pygame.display.flip()

    def destroy(self) -> None:
        pygame.display.quit()
        pygame.display.init()  # Other environments may still be drawing.
