"""The window of `render_mode="human"`."""

import pygame


class Window:
    """Shows frames at a steady pace. Once the user has closed it, frames are dropped."""

    def __init__(self, title: str, size: tuple[int, int]) -> None:
        pygame.display.init()
        self._window: pygame.Window | None = pygame.Window(title, size)
        self._clock = pygame.time.Clock()

    def show(self, frame: pygame.Surface, frames_per_second: int) -> None:
        """Draw `frame`, and wait until the next one is due."""
        for event in pygame.event.get():
            if event.type == pygame.WINDOWCLOSE and event.window is self._window:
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
